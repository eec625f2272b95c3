"""The Slicer-side code that both modules use. Importing the package itself loads nothing."""
