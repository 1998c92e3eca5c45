# @package _global_
preset: practical
