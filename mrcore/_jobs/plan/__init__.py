"""From what a job declares to typed stages."""

from mrcore._jobs.plan.step import Step as Step  # Jobs that an earlier release pickled seek it here.
