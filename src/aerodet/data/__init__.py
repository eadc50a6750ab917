"""From a user's files to batches: readers, the prepared copy, the decoded cache, crops and augmentation."""
