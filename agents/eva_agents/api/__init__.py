"""What Python programs and the command line call to get work done."""
