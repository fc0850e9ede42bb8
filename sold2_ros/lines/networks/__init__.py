"""The networks that turn a grey image into a junction map and a line heatmap."""
