// Not a module: it must run before the first paint, or a chosen theme would flash.
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
