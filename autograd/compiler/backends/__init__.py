"""Each back end turns a program into something that runs. `forms` has what they share."""
