"""One file for each family of attacks, with the harmless traffic that looks most like it."""

from simulation.lab.recipe import recipes_of
from simulation.lab.recipes import control, downloads, lan, logins, shells, tunnels, web

RECIPES = recipes_of((tunnels, shells, downloads, lan, control, web, logins))
