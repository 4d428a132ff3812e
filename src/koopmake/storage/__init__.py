"""Files that appear whole, say what made them, and open in every later release."""
