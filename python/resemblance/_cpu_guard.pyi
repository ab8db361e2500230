"""Importing this raises ImportError on a CPU that could not run the core."""
