"""What the functions of several folders share. It imports none of those folders."""
