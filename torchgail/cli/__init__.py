"""The command line: configs to objects, run folders and commands. Only this knows Hydra."""
