"""The shipped models, and the file format of all models."""
