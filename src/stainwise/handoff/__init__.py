"""Cells out to QuPath, and corrected classes back."""
