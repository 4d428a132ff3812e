"""Each module has `draw(numbers)`, which turns a figure's numbers into a Matplotlib figure."""
