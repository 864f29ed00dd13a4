"""What stands between Python's arrays and settings and the compiled library."""
