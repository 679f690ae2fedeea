"""What may go ahead, and for whom."""
