"""Sources of images, labels and boxes."""
