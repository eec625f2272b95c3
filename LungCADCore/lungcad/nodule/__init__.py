"""From a click to an outline, measurements and a score: one file for each stage."""
