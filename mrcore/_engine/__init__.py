"""The one sorter, spill store and merger that every front end uses."""
