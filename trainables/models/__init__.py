"""Networks: their kinds, sizes and costs."""
