# Recordings made for the purpose, and model-written: a small answer in the shape of each site's, with the output
# that the adapter's source should make of it. `gives` names some of each object's fields, and every item of a list.
# An answer is JSON unless it is text. A skill's first page is blank unless it is given here.

arxiv/search.js:
  args: {query: cell walls, count: 1}
  answers:
    https://export.arxiv.org/api/query?search_query=all:cell%20walls&start=0&max_results=1: >-
      <feed><totalResults>41</totalResults><entry><id>http://arxiv.org/abs/2401.1</id><title>On   walls</title>
      <summary>Thick.</summary><published>2024-01-02T00:00:00Z</published><author><name>first-author</name></author>
      <category term="q-bio"/></entry></feed>
  gives:
    totalResults: 41
    papers: [{id: "2401.1", title: On walls, abstract: Thick., authors: [first-author], published: "2024-01-02", categories: [q-bio]}]
bbc/news.js:
  args: {count: 1}
  answers:
    https://feeds.bbci.co.uk/news/rss.xml: >-
      <rss><item><title>Rain &amp; wind</title><link>https://bbc.example/1</link></item><item><title>Sun</title></item></rss>
  gives: {count: 1, headlines: [{title: Rain & wind, url: "https://bbc.example/1"}]}
devto/search.js:
  args: {query: rust}
  answers:
    https://dev.to/search/feed_content?per_page=10&page=0&search_fields=rust&class_name=Article:
      result: [{title: Lifetimes, path: /u/l, published_at_int: 86400, public_reactions_count: 3, tag_list: [rust]}]
  gives:
    articles: [{title: Lifetimes, url: "https://dev.to/u/l", published_at: "1970-01-02T00:00:00.000Z", reactions: 3, tags: [rust]}]
duckduckgo/search.js:
  args: {query: "a \"b\" & c"}
  answers:
    https://html.duckduckgo.com/html/?q=a%20%22b%22%20%26%20c: >-
      <div class=result><a class=result__a href="/l/?uddg=https%3A%2F%2Fa.example%2F">ABC</a><p class=result__snippet>Letters</div>
  gives: {query: "a \"b\" & c", results: [{title: ABC, url: "https://a.example/", snippet: Letters}]}
github/repo.js:
  args: {repo: o/r}
  answers:
    https://api.github.com/repos/o/r: {full_name: o/r, stargazers_count: 12, forks_count: 3, license: {spdx_id: MIT}}
  gives: {full_name: o/r, url: "https://github.com/o/r", stars: 12, forks: 3, license: MIT}
openlibrary/search.js:
  args: {query: dune}
  answers:
    https://openlibrary.org/search.json?q=dune&limit=10: {numFound: 9, docs: [{title: Dune, first_publish_year: 1965, key: /works/1}]}
  gives: {total: 9, books: [{title: Dune, firstPublishYear: 1965, cover: null, url: "https://openlibrary.org/works/1"}]}
reddit/hot.js:
  args: {subreddit: tea, count: 2}
  answers:
    https://www.reddit.com/r/tea/hot.json?limit=2&raw_json=1:
      data: {after: t3_b, children: [{data: {name: t3_a, title: Green, score: 5, permalink: /r/tea/a}}]}
  gives: {subreddit: tea, after: t3_b, posts: [{rank: 1, id: t3_a, title: Green, score: 5, permalink: "https://www.reddit.com/r/tea/a"}]}
stackoverflow/search.js:
  args: {query: yield}
  answers:
    https://api.stackexchange.com/2.3/search?order=desc&sort=relevance&intitle=yield&site=stackoverflow&pagesize=10:
      {has_more: false, items: [{question_id: 7, title: What is yield, score: 40, answer_count: 2}]}
  gives: {count: 1, has_more: false, questions: [{id: 7, title: What is yield, score: 40, answers: 2}]}
twitter/user.js:
  args: {screen_name: handle}
  cookies: [ct0=token, auth_token=hidden; HttpOnly]
  answers:
    https://x.com/i/api/graphql/pLsOiyHJ1eFwPJlNmLp4Bg/UserByScreenName?variables=[redacted]&features=[redacted]:
      data: {user: {result: {rest_id: "5", legacy: {name: Account, followers_count: 8}}}}
  gives: {id: "5", name: Account, screen_name: handle, followers: 8, url: "https://x.com/handle"}
v2ex/hot.js:
  answers:
    https://www.v2ex.com/api/topics/hot.json: [{id: 1, title: 你好, node: {title: 问与答, name: qna}, replies: 4}]
  gives: {count: 1, topics: [{id: 1, title: 你好, node: 问与答, nodeSlug: qna, replies: 4}]}
wikipedia/summary.js:
  args: {title: São Paulo}
  answers:
    https://en.wikipedia.org/api/rest_v1/page/summary/S%C3%A3o%20Paulo: {title: São Paulo, extract: A city., thumbnail: {source: t.png}}
  gives: {title: São Paulo, extract: A city., thumbnail: t.png}
xueqiu/hot.js:
  answers:
    https://xueqiu.com/statuses/hot/listV3.json?source=hot&page=1:
      list: [{id: 2, description: "<p>涨 &amp; 跌</p>", user: {id: 9, screen_name: trader}, fav_count: 6}]
  gives: {items: [{rank: 1, text: 涨 & 跌, url: "https://xueqiu.com/9/2", author: trader, likes: 6}]}
zhihu/hot.js:
  args: {count: 1}
  answers:
    https://www.zhihu.com/api/v3/feed/topstory/hot-lists/total?limit=50:
      data: [{target: {id: 3, title: 为什么}, detail_text: 9 万热度, trend: 1}, {target: {id: 4}}]
  gives: {items: [{id: 3, title: 为什么, url: "https://www.zhihu.com/question/3", heat: 9 万热度, trend: up}]}

clis/bilibili/hot.js:
  args: {limit: 1}
  answers:
    https://api.bilibili.com/x/web-interface/popular?ps=1&pn=1:
      data: {list: [{title: 猫, owner: {name: up}, stat: {view: 10, danmaku: 2}, bvid: BV1}]}
  gives: [{rank: 1, title: 猫, author: up, play: 10, danmaku: 2, url: "https://www.bilibili.com/video/BV1"}]
clis/binance/price.js:
  args: {symbol: BTCUSDT}
  answers:
    https://data-api.binance.vision/api/v3/ticker/24hr?symbol=BTCUSDT: {symbol: BTCUSDT, lastPrice: "10.50", priceChange: "-1"}
  gives: [{symbol: BTCUSDT, price: "10.50", change: "-1"}]
clis/bluesky/profile.js:
  args: {handle: a.example}
  answers:
    https://public.api.bsky.app/xrpc/app.bsky.actor.getProfile?actor=a.example: {handle: a.example, followersCount: 0, postsCount: 7}
  gives: [{handle: a.example, followers: 0, posts: 7}]
clis/coingecko/global.js:
  args: {currency: eur}
  answers:
    https://api.coingecko.com/api/v3/global: {data: {total_market_cap: {eur: 5, usd: 6}, market_cap_percentage: {btc: 51.5}}}
  gives: [{currency: EUR, totalMarketCap: 5, totalVolume24h: null, btcDominancePct: 51.5}]
clis/dictionary/search.js:
  args: {word: ad hoc}
  answers:
    https://api.dictionaryapi.dev/api/v2/entries/en/ad%20hoc:
      - {word: ad hoc, phonetics: [{}, {text: /ad/}], meanings: [{partOfSpeech: adjective, definitions: [{definition: For this.}]}]}
      - {word: second}
  gives: [{word: ad hoc, phonetic: /ad/, type: adjective, definition: For this.}]
clis/hackernews/top.js:
  answers:
    https://hacker-news.firebaseio.com/v0/topstories.json: [1, 2, 3]
    https://hacker-news.firebaseio.com/v0/item/1.json: {id: 1, title: One, score: 9, descendants: 0}
    https://hacker-news.firebaseio.com/v0/item/2.json: {id: 2, title: Two, dead: true}
    https://hacker-news.firebaseio.com/v0/item/3.json: {id: 3, title: Three, score: 4, descendants: 2}
  gives: [{rank: 1, id: 1, title: One, score: 9, comments: 0}, {rank: 2, id: 3, title: Three, score: 4, comments: 2}]
clis/jike/user.js:
  args: {username: u1}
  answers:
    https://m.okjike.com/users/u1: >-
      <script type="application/json">{"props": {"pageProps": {"posts": [{"id": "p", "content": "a\nb", "type": "REPOST", "likeCount": 2}]}}}</script>
  gives: [{id: p, content: a b, type: repost, likes: 2, comments: 0, url: "https://web.okjike.com/originalPost/p"}]
clis/lichess/user.js:
  args: {username: player}
  answers:
    https://lichess.org/api/user/player:
      {username: player, count: {all: 30}, perfs: {blitz: {games: 20, rating: 1500}, puzzle: {games: 99}, rapid: {games: 10}}}
  gives: [{username: player, gamesAll: 30, topPerfName: blitz, topPerfRating: 1500, url: "https://lichess.org/@/player"}]
clis/lobsters/hot.js:
  args: {limit: 1}
  answers:
    https://lobste.rs/hottest.json: [{short_id: ab, title: Parsers, score: 11, tags: [c, plt]}, {short_id: cd}]
  gives: [{rank: 1, id: ab, title: Parsers, score: 11, tags: "c, plt"}]
clis/osv/query.js:
  args: {package: lib, ecosystem: Go}
  answers:
    POST https://api.osv.dev/v1/query:
      vulns: [{id: OLD, published: "2020-01-01T00:00:00Z"}, {id: NEW, published: "2024-05-06T00:00:00Z", aliases: [A, B]}]
  gives: [{rank: 1, id: NEW, aliases: "A, B", url: "https://osv.dev/vulnerability/NEW"}, {rank: 2, id: OLD}]
clis/pixiv/user.js:
  args: {uid: 11}
  answers:
    https://www.pixiv.net/ajax/user/11?full=1: {error: false, body: {name: 絵師, premium: true, following: 4, illusts: {"1": null, "2": null}}}
  gives: [{user_id: "11", name: 絵師, premium: "Yes", following: 4, illusts: 2}]
clis/producthunt/hot.js:
  answers:
    https://www.producthunt.com/: >-
      <body><script>setInterval(async () => { const rows = await (await fetch("https://www.producthunt.com/graphql")).json();
      document.body.innerHTML = rows.map(([name, votes]) => `<div><a href="/products/${name}">${name}</a><button>${votes}</button></div>`).join("") }, 700)</script>
    https://www.producthunt.com/graphql: [[low, 3], [high, 40]]
  gives: [{rank: 1, name: high, votes: "40", url: "https://www.producthunt.com/products/high"}, {rank: 2, name: low, votes: "3"}]
clis/sinafinance/stock.js:
  args: {key: 茅台, market: cn}
  charset: gbk
  answers:
    https://suggest3.sinajs.cn/suggest/type=11&key=%E8%8C%85%E5%8F%B0: var suggestvalue="茅台,11,600519,sh600519,贵州茅台";
    https://hq.sinajs.cn/list=sh600519: var hq_str_sh600519="贵州茅台,101,100,110,111,99,0,0,5000";
  gives: [{Symbol: SH600519, Name: 贵州茅台, Price: "110", Change: "10.00", ChangePercent: 10.00%, Volume: "5000"}]
clis/steam/top-sellers.js:
  answers:
    https://store.steampowered.com/api/featuredcategories/: {top_sellers: {items: [{id: 70, name: Game, final_price: 999, discount_percent: 0}]}}
  gives: [{rank: 1, name: Game, price: 999, discount: 0, url: "https://store.steampowered.com/app/70"}]
clis/tvmaze/show.js:
  args: {id: 5}
  answers:
    https://api.tvmaze.com/shows/5:
      {id: 5, name: Show, genres: [Drama, Crime], schedule: {days: [Monday], time: "21:00"}, summary: <p>A <b>plot</b>.</p>}
  gives: [{id: 5, name: Show, genres: "Drama, Crime", schedule: "Monday 21:00", summary: A plot.}]
clis/weread/notebooks.js:
  cookies: [wr_vid=1, wr_skey=hidden; HttpOnly]
  answers:
    https://i.weread.qq.com/user/notebooks: {books: [{bookId: b1, book: {title: 书}, bookmarkCount: 2, reviewCount: 3}]}
  gives: [{title: 书, noteCount: 5, bookId: b1}]
clis/xiaoe/courses.js:
  answers:
    https://study.xiaoe-tech.com/: >-
      <span onclick="document.body.innerHTML = '<div class=course-card-list><p class=card-title-box>写作课</div>';
      document.querySelector('div').__vue__ = {$data: {list: [{title: '写作课', app_id: 'app', resource_id: 'r1'}]}}">内容</span>
  gives: [{title: 写作课, url: "https://app.h5.xet.citv.cn/p/course/ecourse/r1"}]
