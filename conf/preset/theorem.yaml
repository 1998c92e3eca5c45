# @package _global_
preset: theorem
