from django.db import migrations

# Serial ids do not commit in order, so a cursor on one loses events. A number is taken from the
# organisation's counter at commit instead: the row lock puts commits in order, and is held briefly.
NUMBER_EVENTS = """
CREATE FUNCTION number_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH counter AS (
        UPDATE permissions_eventcounter SET last = last + 1
        WHERE organisation_id = NEW.organisation_id RETURNING last
    )
    UPDATE permissions_event SET sequence = counter.last FROM counter WHERE id = NEW.id;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER number_event AFTER INSERT ON permissions_event
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION number_event();
"""


class Migration(migrations.Migration):
    dependencies = [("permissions", "0001_initial")]
    operations = [migrations.RunSQL(NUMBER_EVENTS, "DROP FUNCTION number_event CASCADE")]
