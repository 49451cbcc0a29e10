"""The functions that Python programs and the command line call."""
