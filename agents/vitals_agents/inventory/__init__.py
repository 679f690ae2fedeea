"""What the hosts are configured with, and what they schedule themselves."""
