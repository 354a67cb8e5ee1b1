"""Segmentation networks that learn from a few labels, and their 3D label memory."""
