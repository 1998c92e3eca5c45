# The trainer chooses the class, and the options set here go to its choice.
{}
