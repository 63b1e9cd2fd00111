"""Files and URLs: finding, expanding, staging and writing them."""
