"""The Writable in which the donation queries' SequenceFiles hold a donation."""

from mrcore.hadoop import Writable

DONATION_WRITABLE = Writable(
    "data.writable.DonationWritable",
    [
        ("donation_id", "UTF"),
        ("project_id", "UTF"),
        ("donor_city", "UTF"),
        ("donor_state", "UTF"),
        ("donor_is_teacher", "UTF"),
        ("date", "UTF"),
        ("amount", "Float"),
        ("support", "Float"),
        ("total", "Float"),
        ("payment_method", "UTF"),
        ("inc_acct_credit", "UTF"),
        ("inc_campaign_gift_card", "UTF"),
        ("inc_web_gift_card", "UTF"),
        ("promo_matched", "UTF"),
        ("via_giving_page", "UTF"),
        ("for_honoree", "UTF"),
        ("thank_you_packet", "UTF"),
        ("message", "UTF"),
    ],
)

# The fields' titles in the DonorsChoose export, where they differ.
EXPORT_TITLES = {
    "donation_id": "_donationid",
    "project_id": "_projectid",
    "donor_is_teacher": "is_teacher_acct",
    "date": "donation_timestamp",
    "amount": "donation_to_project",
    "support": "donation_optional_support",
    "total": "donation_total",
    "inc_acct_credit": "payment_included_acct_credit",
    "inc_campaign_gift_card": "payment_included_campaign_gift_card",
    "inc_web_gift_card": "payment_included_web_purchased_gift_card",
    "promo_matched": "payment_was_promo_matched",
    "thank_you_packet": "thank_you_packet_mailed",
    "message": "donation_message",
}
