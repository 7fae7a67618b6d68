"""Teaching the network a marker: thumbnails, their curation and training."""
