"""What joins the layers: training, driving one formula, comparing agents, and the paper's study."""
