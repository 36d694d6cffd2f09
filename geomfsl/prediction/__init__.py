"""Labels, confidences and outlier flags for new items, from a labelled support set."""
