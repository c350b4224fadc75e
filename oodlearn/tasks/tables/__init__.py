"""Tasks whose rows come from a finite table."""
