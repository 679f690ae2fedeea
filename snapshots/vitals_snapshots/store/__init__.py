"""Blobs, manifests, the journal and the lock."""
