"""A filesystem that ignores letter case, as macOS's does. Here a link that the listing leaves out stands in for one."""

from workface_client.places import Places
from workfaced.daemon.process import services_off_the_loop
from workfaced.notes.choices import Entry, Item, key_of
from workfaced.store.verified_choices import VerifiedChoices
from workfaced.tranche import migrations, root
from workfaced.tranche.choices import ChoiceStore


def test_two_spellings_of_one_folder_are_one_tranche_with_all_its_omissions(lab, monkeypatch):
    lab.write("- a\n")
    services = services_off_the_loop(Places(str(lab.root), str(lab.local)))
    services.database.refresh()
    # The first release kept choices under the spelling that was typed.
    services.database.change("INSERT INTO tranches VALUES ('Orders', 'Orders', '', '')")
    VerifiedChoices(services.database, "Orders").save({key_of(Item("", "- a")): Entry(Item("", "- a"), 1)})
    for spelling in ("Orders", "oRDERS"):
        if not (lab.root / spelling).exists():
            (lab.root / spelling).symlink_to("orders")
    monkeypatch.setattr(root, "_listing", lambda _: ["orders"])
    migrations.run_pending(services.database, services.root)
    assert (found := services.root.tranche("Orders")) == services.root.tranche("orders")
    assert ChoiceStore(services.database, found).read().choices.omissions == (Item("", "- a"),)
