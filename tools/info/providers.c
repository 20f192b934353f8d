/* libfabric's providers, and why each is or is not used. */
#include "base/settings.h"
#include "net/ofi/describe.h"
#include "net/registry.h"
#include "tools/info/host.h"
#include "tools/info/text.h"

#define TEXT_BYTES 512

static void print_provider(void *unused, const struct larm_ofi_description *provider)
{
    (void)unused;
    print_wrapped(2, "%s on %s: %s%s", provider->provider, provider->domains,
                  provider->problem ? "not used: " : "used",
                  provider->problem ? provider->problem : "");
}

void print_providers(void)
{
    char text[TEXT_BYTES];

    if (larm_ofi_version(text, sizeof text)) {
        printf("\nProviders of libfabric %s\n", text);
        larm_ofi_describe(print_provider, NULL);
    } else {
        printf("\nProviders of libfabric\n");
        print_wrapped(2, "none: %s", text);
    }
}

static void write_provider(void *context, const struct larm_ofi_description *provider)
{
    struct larm_json *json = context;

    larm_json_open_line(json, NULL, '{');
    larm_json_text(json, "provider", provider->provider);
    larm_json_text(json, "domains", provider->domains);
    larm_json_text(json, "problem", provider->problem);
    larm_json_close(json, '}');
}

void write_providers(struct larm_json *json)
{
    char text[TEXT_BYTES];
    const bool is_loaded = larm_ofi_version(text, sizeof text);

    larm_json_open(json, "ofi", '{');
    larm_json_text(json, "libfabric", is_loaded ? text : NULL);
    larm_json_text(json, "problem", is_loaded ? NULL : text);
    larm_json_open(json, "providers", '[');
    larm_ofi_describe(write_provider, json);
    larm_json_close(json, ']');
    larm_json_close(json, '}');
}

bool examine_providers(struct problems *problems)
{
    const bool is_named = larm_settings.transport == LARM_TRANSPORT_OFI;
    char why[TEXT_BYTES];

    if (!is_named && larm_settings.transport != LARM_TRANSPORT_AUTO)
        return false;
    if (larm_transport_named("ofi")->count_devices(why, sizeof why) > 0)
        return true;
    if (is_named)
        add_problem(problems, ERROR, NULL, "ARMCI_TRANSPORT is ofi, but %s", why);
    else if (larm_ofi_has_adapter())
        add_problem(problems, WARNING, NULL,
                    "this host has Slingshot, EFA or Omni-Path, but libfabric is not used: %s",
                    why);
    return false;
}
