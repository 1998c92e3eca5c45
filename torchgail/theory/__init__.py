"""The paper's constants, its step sizes and the optimality gap, apart from any trainer."""
