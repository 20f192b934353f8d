#include "net/ofi/describe.h"

#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "net/ofi/survey.h"

#define TEXT_BYTES 512

bool larm_ofi_version(char *text, size_t capacity)
{
    if (!larm_ofi_load(text, capacity))
        return false;
    snprintf(text, capacity, "%u.%u", FI_MAJOR(larm_ofi.version()), FI_MINOR(larm_ofi.version()));
    return true;
}

static const char *name_of(const struct fi_info *offer)
{
    return offer->fabric_attr->prov_name;
}

static bool is_first_of_its_provider(const struct fi_info *offers, const struct fi_info *offer)
{
    while (offers->ep_attr->type != FI_EP_RDM || strcmp(name_of(offers), name_of(offer)) != 0)
        offers = offers->next;
    return offers == offer;
}

static void list_domains(const struct fi_info *first, char list[static TEXT_BYTES])
{
    list[0] = '\0';
    for (const struct fi_info *offer = first; offer; offer = offer->next) {
        const size_t used = strlen(list);

        if (strcmp(name_of(offer), name_of(first)) == 0 &&
            !larm_ofi_list_has(list, offer->domain_attr->name))
            snprintf(list + used, TEXT_BYTES - used, "%s%s", used ? "," : "",
                     offer->domain_attr->name);
    }
}

static void explain_disuse(const char *name, char why[static TEXT_BYTES])
{
    struct larm_ofi_survey survey;

    if (!larm_ofi_survey_provider(&survey, name, true, why, TEXT_BYTES)) {
        if (!larm_settings.ofi_domain[0])
            snprintf(why, TEXT_BYTES, "it lacks RMA between hosts, or a way to prove a write done");
        return;
    }
    larm_ofi.freeinfo(survey.offers);
    if (larm_settings.transport == LARM_TRANSPORT_OFI)
        snprintf(why, TEXT_BYTES, "ARMCI_OFI_PROVIDER does not name it");
    else
        snprintf(why, TEXT_BYTES, "it needs ARMCI_TRANSPORT=ofi and ARMCI_OFI_PROVIDER");
}

void larm_ofi_describe(void (*visit)(void *context, const struct larm_ofi_description *provider),
                       void *context)
{
    struct larm_ofi_survey chosen = {0};
    struct fi_info *offers = NULL;
    char why[TEXT_BYTES];

    if (!larm_ofi_load(why, sizeof why) ||
        larm_ofi.getinfo(larm_ofi_api_version(), NULL, NULL, 0, NULL, &offers) != 0)
        return;

    const bool any_chosen = (larm_settings.transport == LARM_TRANSPORT_AUTO ||
                             larm_settings.transport == LARM_TRANSPORT_OFI) &&
                            larm_ofi_survey(&chosen, true, why, sizeof why);

    for (const struct fi_info *offer = offers; offer; offer = offer->next) {
        char domains[TEXT_BYTES];
        struct larm_ofi_description description = {name_of(offer), domains, NULL};

        if (offer->ep_attr->type != FI_EP_RDM || !is_first_of_its_provider(offers, offer))
            continue;
        list_domains(offer, domains);
        if (!any_chosen || strcmp(name_of(chosen.domains[0]), name_of(offer)) != 0) {
            explain_disuse(name_of(offer), why);
            description.problem = why;
        }
        visit(context, &description);
    }
    if (any_chosen)
        larm_ofi.freeinfo(chosen.offers);
    larm_ofi.freeinfo(offers);
}
