"""Each figure is two steps, its numbers and their drawing, so restyling never recomputes."""
