// The staff pages of a cinema.
