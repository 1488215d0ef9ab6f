"""Ways to see and judge a procedure: the live page, videos, comparisons and reports."""
