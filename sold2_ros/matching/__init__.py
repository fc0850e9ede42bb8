"""From two clouds of point features to a report on how well they match, after GeoTransformer."""
