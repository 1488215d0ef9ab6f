"""Ways to see a procedure: the live page, videos and reports."""
