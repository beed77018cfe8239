"""What the page shows. It gets words and numbers, and never routes, scores or words a split."""
