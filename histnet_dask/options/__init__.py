"""Each option, declared once for Python, the command line and the reference. Loads no numerical library."""
