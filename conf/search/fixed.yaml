# The architecture as given: only the scaling, C or the epoch is chosen.
{}
