"""What the runtimes in this process share, so that only the logits can differ between them."""
