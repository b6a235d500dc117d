// Which of the requests that a page lost, because their hosts are not allowed, may have changed the result.

/** An entry of `network --blocked`. */
export type Blocked = { type: string; method: string; url: string; first_url: string; same_site: boolean };

// A script is taken for needed unless it is known not to be, so a name that is missing here only fails a run.
const TRACKER_SITES = `
  2mdn.net ads-twitter.com adnxs.com adsafeprotected.com adsrvr.org amazon-adsystem.com amplitude.com bat.bing.com
  bugsnag.com casalemedia.com chartbeat.com chartbeat.net clarity.ms cloudflareinsights.com cnzz.com
  connect.facebook.net criteo.com criteo.net datadoghq-browser-agent.com demdex.net doubleclick.net doubleverify.com
  fullstory.com google-analytics.com googleadservices.com googlesyndication.com googletagmanager.com
  googletagservices.com heapanalytics.com hm.baidu.com hotjar.com hotjar.io hs-analytics.net mc.yandex.ru mixpanel.com
  mmstat.com moatads.com mxpnl.com newrelic.com nr-data.net omtrdc.net openx.net outbrain.com plausible.io pubmatic.com
  quantserve.com rubiconproject.com scorecardresearch.com segment.com segment.io sentry-cdn.com sentry.io
  snap.licdn.com taboola.com umeng.com`.trim().split(/\s+/);
const TRACKER_HOST = /^(ads|adserver|analytics|beacons?|pixel|telemetry|tracker)\./;
const TRACKER_FILE = /\/(analytics|beacon|collect|gtag|gtm|matomo|piwik|pixel|telemetry|tracker)(\.min)?(\.js|\.php)?$/;

/** Names count only on another site: a site's own `analytics.` host may be just what the source reads. */
function isTracker({ url, same_site }: Blocked): boolean {
  const { hostname, pathname } = new URL(url);
  if (TRACKER_SITES.some((site) => `.${hostname}`.endsWith(`.${site}`))) return true;
  return !same_site && (TRACKER_HOST.test(hostname) || TRACKER_FILE.test(pathname));
}

/** What the source has done on the page that is open. */
export class PageUse {
  /** It has read the page, acted on it or called its code, and not only sent requests from it. */
  dependsOnPage = false;
  private asked = new Set<string>();
  private named = new Set<string>();

  /** `isAlone`: the page was opened after the first script, so no code from another host runs in it. */
  constructor(private isAlone: boolean) {}

  ran(source: string, requests: string[]): void {
    for (const [, host] of source.matchAll(/\/\/([\w.:-]+)/g)) this.named.add(host);
    for (const url of requests) this.asked.add(withoutQuery(url));
  }

  /** Why the result cannot be trusted, if it cannot. */
  problem(blocked: Blocked[], foundNothing: boolean): string | undefined {
    const suspects = blocked.filter((request) => !isTracker(request));
    const own = [
      ...blocked.filter(({ first_url }) => this.asked.has(withoutQuery(first_url))),
      ...suspects.filter(({ url }) => this.named.has(new URL(url).host)),
    ];
    if (own.length) return notAllowed("The source asked", own.map(({ url }) => url));
    const isNeeded = ({ type, method, same_site }: Blocked) =>
      foundNothing || type === "script" || same_site || (this.isAlone && method === "GET");
    const needed = this.dependsOnPage ? suspects.filter(isNeeded) : [];
    if (needed.length) return notAllowed("The source's page needs scripts or data from", needed.map(({ url }) => url));
  }
}

/** As long as the server shows it. */
const withoutQuery = (url: string) => url.split(/[?#]/)[0].slice(0, 200);

export function notAllowed(start: string, urls: string[]): string {
  const origins = [...new Set(urls.map((url) => new URL(url).origin))];
  const flags = origins.map((origin) => `--host ${new URL(origin).host}`).join(" ");
  return `${start} ${origins.join(", ")}, which ${origins.length > 1 ? "are" : "is"} not among its sites (to allow that, import it again with ${flags})`;
}
