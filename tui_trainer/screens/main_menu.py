"""The base class of the two top-level menus: the campaign and free play."""

from textual import events
from textual.app import ComposeResult

from tui_trainer.screens.menu import MenuScreen
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.formatting import describe_save_directory
from tui_trainer.widgets.text import Text


class MainMenuScreen(MenuScreen):
    """A menu with a banner and the saves directory, which can continue a save or open the browser or the arena."""

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the banner and the footer, one of which is a `MenuList`."""
        raise NotImplementedError

    def format_banner(self) -> list[Span]:
        """Return the content of the top line."""
        return [("tui-trainer", "bold accent"), ("  show a learning agent what you want: right or wrong", "")]

    def read_save_directory(self) -> None:
        """Set `save_names` and `latest_save` from disk. This runs whenever the screen comes to the top."""
        self.save_names = self.app.app_state.saves.names()
        self.latest_save = self.app.app_state.find_latest_save()

    def compose(self) -> ComposeResult:
        self.read_save_directory()
        yield Text(id="banner")
        yield from self.compose_body()
        yield Text(id="save-directory")
        yield from self.compose_footer()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        self.read_save_directory()

    def update_widgets(self) -> None:
        app_state = self.app.app_state
        self.query_one("#banner", Text).show_lines(self.format_banner())
        if not app_state.is_kiosk:
            directory_line = describe_save_directory(app_state.saves.directory, bool(self.save_names))
            self.query_one("#save-directory", Text).show_lines(directory_line)
        super().update_widgets()

    async def continue_latest_save(self) -> None:
        """Open `latest_save`, which must not be None, and switch to its screen."""
        assert self.latest_save
        name, _ = self.latest_save
        self.app.app_state.open_save(name)
        await self.app.switch_screen(self.app.router.create_session_screen(self.app.app_state))

    async def action_open_browser(self) -> None:
        await self.app.push_screen(self.app.router.create_browser_screen())

    async def action_open_arena_menu(self) -> None:
        await self.app.push_screen(self.app.router.create_arena_menu_screen())
