"""The web page with the live view, where a person labels."""
