"""Running any policy over a split, and the record of what it did."""
