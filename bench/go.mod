module example.com/garnish/bench

go 1.26.0
