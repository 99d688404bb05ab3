"""One file for each family of attacks, with the harmless traffic that looks most like it."""

from simulation.lab.recipe import Recipe
from simulation.lab.recipes import control, downloads, lan, logins, shells, tunnels, web

RECIPES = {
    each.name: each
    for module in (tunnels, shells, downloads, lan, control, web, logins)
    for each in vars(module).values()
    if isinstance(each, Recipe)
}
